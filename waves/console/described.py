"""The base of the models whose fields explain themselves in the API's reference."""

from pydantic import BaseModel, ConfigDict


class Described(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)
