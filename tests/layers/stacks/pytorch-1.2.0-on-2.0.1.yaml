frameworks: {pytorch: 2.0.1}
written_for: {pytorch: 1.2.0}
pip: [torchvision]
