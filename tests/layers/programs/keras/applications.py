# written_for: 2.0.7-2.3
"""The old ResNet50: its layers' names, and the shape that it gives without its top."""

from keras.applications.resnet50 import ResNet50

model = ResNet50(include_top=False, weights=None, input_shape=(224, 224, 3))
print(model.output_shape, model.count_params(), model.get_layer("res5c_branch2c").filters)
