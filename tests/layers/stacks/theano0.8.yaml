frameworks: {theano: 1.0.5, keras: 1.2.2}
written_for: {theano: 0.8, keras: 1.2.2}
python: 2.7
