frameworks: {tensorflow: 2.4.4, keras: 2.4.3}
written_for: {tensorflow: 1.13.1, keras: 2.2.4}
