frameworks: {pytorch: 1.7.1}
written_for: {pytorch: 1.1.0}
pip: [torchvision]
