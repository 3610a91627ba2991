frameworks: {chainer: 7.8.1}
written_for: {chainer: 4}
pip: [h5py]
