# written_for: 2.0-2.3
from keras.legacy.layers import Highway

print(Highway(input_shape=(2,)).name)
