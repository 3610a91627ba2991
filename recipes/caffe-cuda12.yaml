description: Caffe, compiled for Maxwell to Blackwell, without cuDNN
frameworks:
  caffe: "1.0"
python: "3.7"
cuda: 12.8
