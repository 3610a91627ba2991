frameworks: {tensorflow: 2.4.4, keras: 2.4.3}
written_for: {tensorflow: 1.8.0, keras: 2.0.8}
