from . import acoustic as acoustic
from . import confounds as confounds
from . import fusion as fusion
from . import lexical as lexical
from . import models as models
from . import systems as systems
from . import training as training
from .acoustic import lp_residual as lp_residual
from .acoustic import zero_frequency_filter as zero_frequency_filter
from .cohort import Cohort as Cohort
from .cohort import load_cohort as load_cohort
from .cohort import read_transcript as read_transcript
from .cohort.simulate import simulate_cohort as simulate_cohort
from .confounds import wasserstein_masks as wasserstein_masks
from .errors import InputError as InputError
from .evaluation import Result as Result
from .evaluation import evaluate as evaluate
from .fusion import majority_vote as majority_vote
from .lexical import available_lexicon as available_lexicon
from .lexical import lexical_features as lexical_features
from .training.devices import use_all_cores as use_all_cores

__version__: str
