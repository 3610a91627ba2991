frameworks: {tensorflow: 2.16.2, keras: "3"}
written_for: {tensorflow: 1.15.0, keras: 2.3.1}
