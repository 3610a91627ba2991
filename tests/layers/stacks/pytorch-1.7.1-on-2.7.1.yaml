frameworks: {pytorch: 2.7.1}
written_for: {pytorch: 1.7.1}
pip: [torchvision]
