description: TensorFlow 1 code on Ampere, Ada and Hopper GPUs, by the compatibility layer
frameworks:
  tensorflow: 2.16.2
written_for:
  tensorflow: 1.15.5
python: 3.9
