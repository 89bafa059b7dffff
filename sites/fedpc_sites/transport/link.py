"""A site's connection out to its coordinator. A site opens no port."""

import asyncio
import random
import ssl
import urllib.request
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from http import HTTPStatus

import aiohttp

from fedpc.errors import InputError, RunError
from fedpc_sites.boundary import wire
from fedpc_sites.study.invitation import Invitation, host_and_port

FIRST_PAUSE, LONGEST_PAUSE = 0.2, 5.0
_TIMEOUT = aiohttp.ClientTimeout(connect=15, sock_read=2 * wire.HOLD_SECONDS, total=900)


class Unreachable(Exception):
    """The coordinator did not respond this time."""


class Link:
    """Sends a site's messages, and returns the coordinator's, whose newest format is `version`."""

    def __init__(
        self,
        session: aiohttp.ClientSession,
        invitation: Invitation,
        fingerprint: str,
        report: Callable[[str], None],
    ) -> None:
        self._session, self._invitation, self._fingerprint = session, invitation, fingerprint
        self._report = report
        self.version = 1

    async def deliver(self, body: wire.SiteSays) -> wire.CoordinatorSays:
        """Send until the coordinator responds, pausing longer each time."""
        pause, told = FIRST_PAUSE, None
        while True:
            try:
                return await self.send(body)
            except Unreachable as error:
                if told != (told := str(error)):
                    self._report(f"Waiting for the coordinator at {self._invitation.url} ({told}).")
            await asyncio.sleep(pause * random.uniform(0.5, 1))
            pause = min(1.5 * pause, LONGEST_PAUSE)

    async def send(self, body: wire.SiteSays) -> wire.CoordinatorSays:
        """Send once. An `InputError` means that trying again cannot help."""
        url = self._invitation.url
        content = wire.encode_post(self._invitation.site, self._fingerprint, body)
        # Not the session's default headers: aiohttp also sends those to a proxy, outside TLS.
        headers = {
            "Authorization": f"Bearer {self._invitation.credential}",
            "Content-Type": wire.MEDIA_TYPE,
        }
        try:
            async with self._session.post(
                url.rstrip("/") + wire.PATH, data=content, headers=headers, allow_redirects=False
            ) as response:
                self._check_status(response.status)
                self.version = wire.VERSION if wire.VERSION_HEADER in response.headers else 1
                return wire.decode_order(await _read_within_limit(response))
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

    def _check_status(self, status: int) -> None:
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            raise InputError(
                f"{self._invitation.url} refused the credential of site {self._invitation.site!r}: "
                "it is wrong or was revoked. Ask the analyst for a new invitation."
            )
        if status in (HTTPStatus.BAD_REQUEST, HTTPStatus.REQUEST_ENTITY_TOO_LARGE):
            raise RunError(
                f"The coordinator rejected a message (HTTP {status}), and its log says why. Check "
                "that both sides run the same version of fedpc."
            )
        if status != HTTPStatus.OK:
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
