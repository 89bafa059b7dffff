from .boundary.policy import Policy as Policy
from .independence.custom import CustomTest as CustomTest
from .reading.dictionary.drafting import draft_dictionary as draft_dictionary
from .reading.dictionary.parsing import read_dictionary as read_dictionary
from .settings import SiteSettings as SiteSettings
from .summaries.release import summarise as summarise
from .targets import read_targets as read_targets
