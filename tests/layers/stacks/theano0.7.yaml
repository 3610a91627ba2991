frameworks: {theano: 1.0.5}
written_for: {theano: 0.7}
python: 2.7
