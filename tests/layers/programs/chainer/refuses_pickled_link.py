# written_for: 1.6-5
"""A link with the attributes that an old pickle gives it."""

import pickle

import chainer

link = chainer.Link()
vars(link)["_cpu"] = True
pickle.loads(pickle.dumps(link))
