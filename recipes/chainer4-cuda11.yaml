description: Chainer 4 code on Ampere, Ada and Hopper GPUs, by the compatibility layer
frameworks:
  chainer: 7.8.1
  cupy: 11.6.0
written_for:
  chainer: 4.5.0
python: 3.7
cuda: 11.8
