frameworks: {chainer: 7.8.1}
written_for: {chainer: 2}
pip: [h5py]
