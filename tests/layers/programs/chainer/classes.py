# written_for: 1.24-2
import chainer
import chainer.functions as F
import numpy

images = chainer.Variable(numpy.random.RandomState(0).randn(1, 1, 4, 4).astype("float32"))
pool = F.MaxPooling2D(2, 2)
pooled = pool(images)
results = [
    F.upsampling_2d(pooled, pool.indexes, (pool.kh, pool.kw), (pool.sy, pool.sx), outsize=(4, 4)),
    F.spatial_pyramid_pooling_2d(images, 2, F.MaxPooling2D),
    F.LeakyReLU(0.1)(F.Tanh()(images)),
    F.matmul(images[0, 0, 0], images[0, 0, 1], transb=True),
]
for result in results:
    print("%dd %s" % (result.ndim, " ".join("%.4f" % each for each in result.data.flat)))
