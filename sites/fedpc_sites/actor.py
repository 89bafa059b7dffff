"""A site as a Ray actor, which loads its own files and reloads them if it is killed."""

from typing import Any

from fedpc.errors import InputError, RunError
from fedpc_sites.messages import Description, Reply, Request
from fedpc_sites.opening import SitePlan

MAX_RETRIES = 10
_SECONDS_BETWEEN_NODE_CHECKS = 5


class SiteActor:
    """Runs in the actor's process. Failures are returned, not raised.

    Ray would ship a raised error with its traceback, and a library's message can quote cells.
    """

    def __init__(self, plan: SitePlan) -> None:
        self._name = plan.name
        self._failure: Exception | None = None
        try:
            self._site = plan.open()
        except Exception as error:
            self._failure = self._declassified(error)

    def describe(self) -> Description | Exception:
        return self._failure or self._site.description

    def answer(self, request: Request, fingerprint: str) -> Reply | Exception:
        if self._failure:
            return self._failure
        if fingerprint != self._site.description.fingerprint:
            return RunError(
                f"The actor of site {self._name!r} was restarted and found other data in its "
                "files. Start the site again to offer the new data."
            )
        try:
            return self._site.answer(request)
        except Exception as error:
            return self._declassified(error)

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

        self._name, self._resource, self._fingerprint = plan.name, resource, ""
        # An actor claims no CPU, so that there may be more sites than cores.
        self._actor: Any = ray.remote(
            num_cpus=0,
            max_restarts=-1,
            max_task_retries=MAX_RETRIES,
            resources={resource: 0.001} if resource else {},
        )(SiteActor).remote(plan)

    def describe(self) -> Description:
        """Wait until the data is loaded."""
        description = self.collect(self._actor.describe.remote())
        self._fingerprint = description.fingerprint
        return description

    def answer(self, request: Request) -> Reply:
        return self.collect(self.submit(request))

    def submit(self, request: Request) -> Any:
        """Start on a request, and return the ticket for `collect`."""
        return self._actor.answer.remote(request, self._fingerprint)

    def collect(self, ticket: Any) -> Any:
        """Wait for an answer, or raise the site's failure."""
        import ray

        # Ray would wait for ever for another node with the resource.
        while self._resource and not ray.wait([ticket], timeout=_SECONDS_BETWEEN_NODE_CHECKS)[0]:
            if self._resource not in ray.cluster_resources():
                raise RunError(
                    f"The node of site {self._name!r} has left the cluster. Start Ray there again."
                )
        try:
            answer = ray.get(ticket)
        except ray.exceptions.RayError as error:
            raise RunError(
                f"The actor of site {self._name!r} was lost ({type(error).__name__}). "
                "Check the memory and the logs of its machine."
            ) from None
        if isinstance(answer, Exception):
            raise answer
        return answer

    def close(self) -> None:
        import ray

        ray.kill(self._actor)
