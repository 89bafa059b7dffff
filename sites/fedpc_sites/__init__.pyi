from .boundary.policy import Policy as Policy
from .settings import SiteSettings as SiteSettings
from .statistics.custom import CustomTest as CustomTest
