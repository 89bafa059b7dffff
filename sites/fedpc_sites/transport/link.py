"""A site's connection out to its coordinator. A site opens no port."""

import asyncio
import random
import ssl
import urllib.request
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from http import HTTPStatus
from http.client import responses

import aiohttp

from fedpc.base.errors import InputError, RunError
from fedpc_sites.boundary import wire
from fedpc_sites.study.invitation import Invitation, host_and_port

FIRST_PAUSE, LONGEST_PAUSE = 0.2, 5.0
# It marks the `Failure` of a site whose answer did not get through a proxy.
TOO_LARGE_HEADER = "Fedpc-Too-Large"
PROXY_LIMIT = (
    f"It must let {wire.MAX_POST_BYTES >> 20} MiB through: in nginx, "
    f"`client_max_body_size {wire.MAX_POST_BYTES >> 20}m`"
)
_REFUSALS = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
_TIMEOUT = aiohttp.ClientTimeout(connect=15, sock_read=2 * wire.HOLD_SECONDS, total=900)


class Unreachable(Exception):
    """The coordinator did not respond this time."""


class TooLarge(Unreachable):
    """A proxy on the way takes no message of this size."""


class Link:
    """Sends a site's messages, and returns the coordinator's."""

    def __init__(
        self,
        session: aiohttp.ClientSession,
        invitation: Invitation,
        fingerprint: str,
        report: Callable[[str], None],
    ) -> None:
        self._session, self._invitation, self._fingerprint = session, invitation, fingerprint
        self._report = report

    async def deliver(self, body: wire.SiteSays) -> wire.CoordinatorSays:
        """Send until the coordinator responds, pausing longer each time."""
        pause, told, dropped = FIRST_PAUSE, None, False
        while True:
            try:
                return await self.send(body, too_large=dropped)
            except Unreachable as error:
                if isinstance(error, TooLarge):
                    # The run stops, and names the cause. When it resumes, it asks again.
                    body, dropped, pause = wire.Failure(), True, LONGEST_PAUSE
                if told != (told := str(error)):
                    self._report(f"Waiting for the coordinator at {self._invitation.url} ({told}).")
            await asyncio.sleep(pause * random.uniform(0.5, 1))
            pause = min(1.5 * pause, LONGEST_PAUSE)

    async def send(self, body: wire.SiteSays, *, too_large: bool = False) -> wire.CoordinatorSays:
        """Send once. An `InputError` means that trying again cannot help."""
        url = self._invitation.url
        content = wire.encode_post(self._invitation.site, self._fingerprint, body)
        # Not the session's default headers: aiohttp also sends those to a proxy, outside TLS.
        headers = {
            "Authorization": f"Bearer {self._invitation.credential}",
            "Content-Type": wire.MEDIA_TYPE,
            **({TOO_LARGE_HEADER: "1"} if too_large else {}),
        }
        try:
            async with self._session.post(
                url.rstrip("/") + wire.PATH, data=content, headers=headers, allow_redirects=False
            ) as response:
                content = await _read_within_limit(response)
                self._check_status(response.status, content, body)
                return wire.decode_order(content)
        except aiohttp.ClientConnectorCertificateError as error:
            cause = getattr(error.certificate_error, "verify_message", "not valid")
            raise InputError(
                f"The certificate of {url} is not trusted ({cause}), so nothing was sent. Ask the "
                "analyst for a new invitation or, if your proxy inspects TLS, give --authority."
            ) from None
        except aiohttp.ClientHttpProxyError as error:
            raise Unreachable(f"the proxy said HTTP {error.status}") from None
        except aiohttp.ClientProxyConnectionError:
            raise Unreachable("the proxy does not respond") from None
        except aiohttp.ClientConnectorDNSError:
            raise Unreachable("its name is not found") from None
        except (aiohttp.ClientError, OSError):
            raise Unreachable("no connection") from None

    def _check_status(self, status: int, content: bytes, sent: wire.SiteSays) -> None:
        """Tell the coordinator's refusals, whose whole text is their status, from a proxy's."""
        if status == HTTPStatus.OK:
            return
        if status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
            raise TooLarge(f"a proxy refused a message as too large, with HTTP 413. {PROXY_LIMIT}")
        url, site = self._invitation.url, self._invitation.site
        if content != f"{status}: {responses.get(status)}".encode():
            refused = f"a proxy or firewall in front of it refuses this site with HTTP {status}"
            raise Unreachable(refused if status in _REFUSALS else f"a proxy said HTTP {status}")
        if status in _REFUSALS:
            raise InputError(
                f"{url} refused the credential of site {site!r}: it is wrong or was revoked. Ask "
                "the analyst for a new invitation."
            )
        if status == HTTPStatus.CONFLICT:
            raise InputError(
                f"Another process already serves site {site!r} with this invitation, from another "
                "state folder or machine. Stop that one first. If it is not yours, ask the analyst "
                "to revoke the invitation."
            )
        if status == HTTPStatus.BAD_REQUEST:
            if isinstance(sent, wire.Poll):
                # A poll holds nothing to reject but its format.
                raise wire.OtherVersion(wire.UNNAMED_VERSION)
            raise RunError("The coordinator rejected a message, and its log says why.")
        raise Unreachable(f"HTTP {status}")


@asynccontextmanager
async def open_link(
    invitation: Invitation, tls: ssl.SSLContext, fingerprint: str, report: Callable[[str], None]
) -> AsyncIterator[Link]:
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(ssl=tls),
        proxy=_proxy_for(invitation.url),
        timeout=_TIMEOUT,
        auto_decompress=False,
        cookie_jar=aiohttp.DummyCookieJar(),
        skip_auto_headers=("User-Agent", "Accept", "Accept-Encoding"),
    ) as session:
        yield Link(session, invitation, fingerprint, report)


def _proxy_for(url: str) -> str | None:
    """Follow HTTPS_PROXY and NO_PROXY. aiohttp's `trust_env` would also send ~/.netrc's logins."""
    proxy = urllib.request.getproxies().get("https")
    if not proxy or urllib.request.proxy_bypass("{}:{}".format(*host_and_port(url))):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


async def _read_within_limit(response: aiohttp.ClientResponse) -> bytes:
    content = bytearray()
    async for chunk in response.content.iter_any():
        content += chunk
        if len(content) > wire.MAX_ORDER_BYTES:
            break
    return bytes(content)
