from .config import Config as Config
from .engine.decision import Decision as Decision
from .engine.decision import Observation as Observation
from .engine.engine import Engine as Engine
from .engine.parcel import Parcel as Parcel
from .errors import InputError as InputError
from .inline import InlineEngine as InlineEngine
from .jobs import prepare as prepare
