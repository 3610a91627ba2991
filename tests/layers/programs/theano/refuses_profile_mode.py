# written_for: 0.7-0.8
from theano import ProfileMode

ProfileMode()
