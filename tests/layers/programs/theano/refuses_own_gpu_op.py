# written_for: 0.7-0.9
import theano
from theano.sandbox.cuda import GpuOp


class Double(GpuOp):
    def make_node(self, x):
        return theano.Apply(self, [x], [x.type()])

    def c_code(self, node, name, inputs, outputs, sub):
        return "%s = CudaNdarray_Copy(%s);" % (outputs[0], inputs[0])


Double()(theano.tensor.fmatrix())
