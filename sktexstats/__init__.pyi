from . import datasets as datasets
from . import images as images
from . import plotting as plotting
from . import pyramid as pyramid
from . import segmentation as segmentation
from . import selection as selection
from . import statistics as statistics
from . import studies as studies
from . import synthesis as synthesis
from .images import load_image as load_image
from .images import make_crops as make_crops
from .selection import ContrastiveStatSelector as ContrastiveStatSelector
from .selection import ForwardStatSelector as ForwardStatSelector
from .selection import ShapRanker as ShapRanker
from .selection import TextureKFold as TextureKFold
from .selection import bootstrap_ranking as bootstrap_ranking
from .selection import embedding_scorer as embedding_scorer
from .selection import fewest_within_one_se as fewest_within_one_se
from .selection import retrieval_score as retrieval_score
from .statistics import GazePooling as GazePooling
from .statistics import GridPooling as GridPooling
from .statistics import SteerableStatsTransformer as SteerableStatsTransformer
from .statistics import extract_crop_statistics as extract_crop_statistics
from .statistics import extract_image_statistics as extract_image_statistics
from .synthesis import HeegerBergenSynthesizer as HeegerBergenSynthesizer
from .synthesis import StatisticsSynthesizer as StatisticsSynthesizer

__version__: str
