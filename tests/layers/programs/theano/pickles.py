# written_for: 0.8-0.9
"""Loads a CudaNdarray, a shared variable that holds one, and a graph over that.

Theano 0.8.2's own classes and pickler wrote these, in protocols 0 and 2. As there was no GPU, an
object that reduces itself with that pickler stood in for the CudaNdarray.
"""

import base64
import pickle
import sys
import zlib

import theano

PICKLES = [
    "eNqNVMtu2zAQvO+PxJcaFPUGCjRBgLa++NAE7aWAQFGKokYRCYpK4r/vDiUnTvoE/NCSq9nh7gw3jRV0ddY5ZW/PyE"
    "aktbGHyrUd8Y824+TdrL1xZCVttL9t1Wi2vh0n47YPytF1ePyqXK/qoSUbk66qeu4H349VRab+0WpPNqG9tyl9sRlt"
    "GptzSTV7U43qvuWyxTFOOChpujrrx6Z9AiFBO4EFrzqEEW36lURnbraz74eJJu2U17dWNZwhUSCKGdE7pYEeJbQZbJ"
    "TSVDPQWjLKaM+ReRxbhzCn7uSAwA49oQtrhwPvF9SFM0QlH0IKFJERgaid/cQIUqKKjF/hTGpsavO01XOjQrsu+WHf"
    "KOfU4epWubZ56ZxM1hISfZKhUZJpcQvAlGfhVb+wlcUvbId+vKPLYw6nlCtaLBgtjoAWS0bLmPQ3xohjtHXi0aoODY"
    "lDl+KUfsvdH2x7Sr6aR9vruwGlYqaqx/neHrbauHZ7P/PwQ9YrDXFifkykcYHhtYI2PGHmWTKxmokkiJKIWSd8xh0z"
    "30niDy+yuJbXm8DHJsz56uwGqklSCIWzOS3Du1xrBxW8x2ZB+/1+9y6i8A0FSqp3Atr//iTE8i3Eh5dAiPPnh/PTnH"
    "MGTAGRRlTzr+RqaUwqdNP12mM/IYDzkmtVY8bhgMX0uAj2WMj+LJa3Db8OB07zdappgaolpprhELUzqtFq8tASQ2do"
    "mxChoLeZpKkLiocD1DCYx6ph6eMFJMdhBxkdZNE9+zHGboKX/2m8LA1kGGLxW5YvfutaXz2oYW5ZC352Y7WOHsgF84"
    "uAnjOBDu3gI021+q964fC5IBQxs19tmEconrPSszASY7H4F1dytV5Xxk702Uz+ozP3n+zMrxzdmMON+XJt4d7i1Gqe"
    "2kpX2jRodY5u4R/U0cY3Y10vyzDQ5bZcZlmItUIBrRfh3iqY6OvRFQkE06yKKVKudTMY5WOJMMNmsET1nAKJ5MHbVj"
    "kmyvdYg/ViUd9RB0EJ6yAKvizg4g4O7Z4tWYJheADD8o0byzgUemuiE98Et7wE+jQQ4gJ3fQKgFD4q4dqSiUOCHV9/"
    "0/YnjS75rQ==",
    "eNqNU9ly0zAUddKmaV0IZd8pO6ZAWFL2pS1lNxgIVQsPHY9sq5EH1/KRZSAPnikPLPkr/gwUpYUOwwMe2yP7Xp177r"
    "lHa9USlkNqHUkzjkqoOKOpaCqW5kI2P1BpL5jlIpUxDRJmo3r2M4ZKDDtkjBZK+CldZaiREfMxjRFSi9OIfULdtciQ"
    "oh2MOhuoHbHSLFSc5HYeSqpCntHIxpiAXWKc1JSkIcOWZWzNAzJscBseqYmPKZPYthnEsLXnsizp2pjQhLaX2OGQkT"
    "jNCpVj5zJ2baTnNI0C8akZFhE1/czrhRdRKWn3DaeSRX9a262R9pTY6/C6R8ZCkSoa92vv21w7idP39vxGzMZ+velA"
    "iYMOb5DKEg6Req6EpB2Gw8s48k8aqpuxzTz8Is3i8H3Sh5sM02I16zZDIVlztUhUbFJsXzJNKFeyCJWNo4MsOx0A2D"
    "jmWl9wnFQCnPiGk22cctyKW3WrX3F6PTUyVXGGVFem4biWW/mGs21MOe4QqdzBOc/znv3Ul3m5lsL5oEcmLGttxrKs"
    "WX3rZ20WFxSawRdcbOMSJSOaTxwqXO6RUcloJNKkiys9MtyvhdZ/Nb9gaE1rFa+WuOaQrYEUNApprvpDwfVe7ytu8I"
    "ZXBKRBk0R89CPtiH4cN/VP3uCH+Ib9WrjFRx2uHXW7xB2urXRXW2lfhyn/A00KpkVUhUz9ddlw7zvf5vEWv1oEdH3j"
    "TInZgNRFoYyV5pZxnw9RUhUZ5v/ZT0DzOPRFlttPRK4eSbH6OCtsPNANPSzxiDR0zC9y5od+KCKGx8TCkzzQzFt/nT"
    "ajzOC4DUR5qjGelXAdblR4TmpmiHhB6iuJoKp1BR4ZN+P1B5GXfIqM5xmVup4+JBFe9Yx0WrzaoOXXfJIf5cYuba69"
    "8qaNhd9eIXzKzNwys7asH/qx5rCosKRn/raNd1rsPUXzF5oIdYk=",
]

theano.config.experimental.unpickle_gpu_on_cpu = True  # the old release's only way, with no GPU
for text in PICKLES:
    options = {"encoding": "latin1"} if sys.version_info[0] > 2 else {}
    model = pickle.loads(zlib.decompress(base64.b64decode(text)), **options)
    print("%s %s" % (type(model["array"]).__name__, model["array"].tolist()))
    print("%s %s %s" % (model["W"].name, model["W"].dtype, model["W"].get_value().tolist()))
    print(model["graph"].owner.inputs[0] is model["W"])
