description: PyTorch 1.1 code on GPUs from Volta to Blackwell, by the compatibility layer
frameworks:
  pytorch: 2.8.0
written_for:
  pytorch: 1.1.0
python: 3.9
pip: [torchvision]
