frameworks: {chainer: 7.8.1}
written_for: {chainer: 1.8.1}
pip: [h5py]
