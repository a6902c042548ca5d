"""The registered records of one type, with the plugins that registered them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import override

from benchmlml.errors import InputError, format_suggestion
from benchmlml.registry.records import Record


@dataclass(frozen=True)
class Plugin:
    """One entry point of the group `benchmlml`. A plugin with an `error` contributes no record."""

    name: str
    distribution: str
    version: str
    module: str
    error: str = ""

    @override
    def __str__(self) -> str:
        return f"{self.distribution} {self.version} (plugin {self.name!r})"


class RecordCollection[R: Record]:
    """Map names to records.

    Looking up a name that two plugins registered raises `InputError`, so no result depends on load order.

    Parameters
    ----------
    type_name : str
        The noun for one record in messages and hook names, such as ``"algorithm"``.
    record_type : type
        The class of the records.
    failed_plugins : list of Plugin
        The plugins that failed to load. The error for an unknown name lists them.
    """

    def __init__(self, type_name: str, record_type: type[R], failed_plugins: list[Plugin]) -> None:
        self.type_name = type_name
        self.record_type = record_type
        self._failed_plugins = failed_plugins
        self._registrations: dict[str, list[tuple[R, Plugin]]] = {}

    def add(self, record: R, plugin: Plugin) -> None:
        """Register `record` as a contribution of `plugin`."""
        self._registrations.setdefault(record.name, []).append((record, plugin))

    def __contains__(self, name: object) -> bool:
        return name in self._registrations

    def __iter__(self) -> Iterator[R]:
        """Yield the records whose names have no conflict, in the order of registration."""
        return (items[0][0] for items in self._registrations.values() if len(items) == 1)

    def __getitem__(self, name: str) -> R:
        return self._get_registration(name)[0]

    def get_plugin(self, name: str) -> Plugin:
        """Return the plugin that registered `name`; raise `InputError` unless exactly one did."""
        return self._get_registration(name)[1]

    def list_names(self) -> list[str]:
        """Return all registered names, including those with a conflict."""
        return list(self._registrations)

    def list_names_by_plugin(self, plugin: Plugin) -> list[str]:
        """Return the names that `plugin` registered."""
        return [
            name for name, items in self._registrations.items() if any(owner == plugin for _, owner in items)
        ]

    def list_name_conflicts(self) -> list[str]:
        """Return a message for each name that is registered more than once."""
        return [self._describe_conflict(name) for name, items in self._registrations.items() if items[1:]]

    def _describe_conflict(self, name: str) -> str:
        plugins = " and ".join(str(plugin) for _, plugin in self._registrations[name])
        return (
            f"The {self.type_name} {name!r} is registered by {plugins}. "
            "Uninstall one, or omit it from BENCHMLML_PLUGINS."
        )

    def _get_registration(self, name: str) -> tuple[R, Plugin]:
        if name not in self._registrations:
            errors = "".join(f" {plugin} failed to load: {plugin.error}." for plugin in self._failed_plugins)
            raise InputError(
                f"Unknown {self.type_name} {name!r}.{format_suggestion(name, self._registrations)} "
                f"`benchmlml list {self.type_name}s` shows them all.{errors}"
            )
        if len(self._registrations[name]) > 1:
            raise InputError(self._describe_conflict(name))
        return self._registrations[name][0]
