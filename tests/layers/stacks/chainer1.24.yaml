frameworks: {chainer: 7.8.1}
written_for: {chainer: 1.24}
pip: [h5py]
