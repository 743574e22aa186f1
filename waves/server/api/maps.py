"""The maps of the network and of its sectors, and the outlines as GeoJSON."""

from collections.abc import Mapping
from hashlib import sha256

from fastapi import APIRouter, Request, Response

from waves.console.latest import latest
from waves.console.maps import Map, Tone, network_map, plan_of, sector_map
from waves.console.network.lists import OutlinedSectors, outlined_sectors
from waves.console.network.states import sector_states
from waves.console.outlines import outlines_of
from waves.server.views import Network
from waves.site import Site

router = APIRouter(tags=["network"])


@router.get("/maps/network", response_model=Map)
def map_of_network(network: Network, request: Request) -> Response:
    """Map each sector with its state, as its outline or else its pipes."""
    with network.whole() as view:
        site = view.site
        body, tag = _written(site, sector_states(view).tones, outlines_of(site) or plan_of(site))
    if request.headers.get("if-none-match") == tag:
        return Response(status_code=304, headers={"ETag": tag})
    return Response(body, media_type="application/json", headers={"ETag": tag})


@router.get("/maps/sectors/{name:path}")
def map_of_sector(network: Network, name: str) -> Map:
    """Map a sector's outline, pipes and sensors."""
    with network.of_sector(name) as view:
        return sector_map(view.site, name)


@router.get("/outlines")
def outlines(network: Network, response: Response) -> OutlinedSectors:
    """Download the sectors as GeoJSON in WGS 84, with the state and the last figures of each."""
    response.headers["Content-Disposition"] = 'attachment; filename="sectors.geojson"'
    with network.whole() as view:
        return outlined_sectors(view)


@latest
def _written(site: Site, tones: Mapping[str, Tone], _shapes: object) -> tuple[bytes, str]:
    """A city's map is a megabyte, which is written once and which a browser keeps."""
    body = network_map(site, tones).model_dump_json().encode()
    return body, f'"{sha256(body).hexdigest()[:32]}"'
