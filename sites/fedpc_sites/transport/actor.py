"""A site as a Ray actor, which loads its own files and reloads them if it is killed."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from fedpc.base.arrays import Ints
from fedpc.base.errors import InputError, RunError
from fedpc.queries.replies import Reply
from fedpc_sites.boundary.messages import Description, Request
from fedpc_sites.embedded_ray import require_living_ray
from fedpc_sites.plan import SitePlan
from fedpc_sites.reading.imaging.progress import image_bar, images_read

if TYPE_CHECKING:
    from fedpc_sites.site import Site
    from fedpc_sites.summaries.site import SummarySite

MAX_RETRIES = 10
_SECONDS_BETWEEN_CHECKS = 1


class SiteActor:
    """Runs in the actor's process. Failures are returned, not raised.

    Ray would ship a raised error with its traceback, and a library's message can quote cells.
    """

    def __init__(self) -> None:
        self._name = ""
        self._site: Site | SummarySite | None = None

    def open(self, plan: SitePlan) -> Description | Exception:
        """Load the data. Ray could not keep a plan that holds a large table for a restart."""
        self._name = plan.name
        try:
            self._site = plan.open()
        except Exception as error:
            return self._declassified(error)
        return self._site.description

    def answer(self, request: Request) -> Reply | Exception | None:
        """Return None if the actor was restarted, and has to be opened again."""
        try:
            return None if self._site is None else self._site.answer(request)
        except Exception as error:
            return self._declassified(error)

    def floored(self) -> list[str]:
        return self._site.floored if self._site else []

    def marks(self) -> Ints:
        return self._site.marks() if self._site else np.empty((2, 0), np.int64)

    def levels(self) -> dict[str, list[str]]:
        return self._site.levels() if self._site else {}

    def images_read(self) -> tuple[int, int]:
        return images_read.get(self._name, (0, 0))

    def _declassified(self, error: Exception) -> Exception:
        if isinstance(error, InputError):
            return InputError(str(error))
        return RunError(
            f"Site {self._name!r} failed with {type(error).__name__}. The details stay at the "
            "site: run `fedpc-site check` there."
        )


class ActorSite:
    """A handle on a site's actor. Ray must be running.

    Args:
        plan: What the actor opens.
        resource: A custom Ray resource that pins the actor to the node with its files.
    """

    def __init__(self, plan: SitePlan, resource: str | None = None) -> None:
        import ray

        self._plan, self._name, self._resource = plan, plan.name, resource
        # An actor claims no CPU, so that there may be more sites than cores.
        self._actor: Any = (
            ray.remote(SiteActor)
            .options(
                num_cpus=0,
                # A second thread tells how far the first has come with the images.
                max_concurrency=2 if plan.settings.parcellation else 1,
                max_restarts=-1,
                max_task_retries=MAX_RETRIES,
                resources={resource: 0.001} if resource else {},
            )
            .remote()
        )
        self._opening = self._start_opening()

    def describe(self) -> Description:
        """Wait until the data is loaded."""
        import ray

        if self._plan.settings.parcellation:
            with image_bar(self._name) as show:
                while not ray.wait([self._opening], timeout=0.5)[0]:
                    show(*self._wait(self._actor.images_read.remote()))
        return self._wait(self._opening)

    @property
    def floored(self) -> list[str]:
        return self._wait(self._actor.floored.remote())

    def answer(self, request: Request) -> Reply:
        return self.collect(self.submit(request), request)

    def marks(self) -> Ints:
        return self._wait(self._actor.marks.remote())

    def levels(self) -> dict[str, list[str]]:
        return self._wait(self._actor.levels.remote())

    def submit(self, request: Any) -> Any:
        """Start on a request, or on Ray's reference to one, and return a ticket for `collect`."""
        require_living_ray()
        return self._actor.answer.remote(request)

    def collect(self, ticket: Any, request: Request) -> Reply:
        """Wait for the answer, opening the site again if its actor was restarted meanwhile."""
        for _ in range(MAX_RETRIES):
            if (reply := self._wait(ticket)) is not None:
                return reply
            if self._wait(self._start_opening()) != self.describe():
                raise RunError(
                    f"The actor of site {self._name!r} was restarted and found other data in its "
                    "files. Start the site again to offer the new data."
                )
            ticket = self.submit(request)
        raise RunError(f"The actor of site {self._name!r} keeps dying. Check its memory.")

    def close(self) -> None:
        import ray

        with suppress(RunError):
            require_living_ray()
            ray.kill(self._actor)

    def _start_opening(self) -> Any:
        return self._actor.open.remote(self._plan)

    def _wait(self, ticket: Any) -> Any:
        """Return what the actor returns, or raise the site's failure."""
        import ray

        while True:
            require_living_ray()
            try:
                answer = ray.get(ticket, timeout=_SECONDS_BETWEEN_CHECKS)
            except ray.exceptions.GetTimeoutError:
                self._require_its_node()
                continue
            except ray.exceptions.RayError as error:
                require_living_ray()
                raise RunError(
                    f"The actor of site {self._name!r} was lost ({type(error).__name__}). "
                    "Check the memory and the logs of its machine."
                ) from None
            if isinstance(answer, Exception):
                raise answer
            return answer

    def _require_its_node(self) -> None:
        """Ray would wait for ever for another node with the resource."""
        import ray

        if self._resource and self._resource not in ray.cluster_resources():
            raise RunError(
                f"The node of site {self._name!r} has left the cluster. Start Ray there again."
            )
