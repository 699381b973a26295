"""The trades that a case can be set in. In each, jobs from accounts go to sites."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Domain:
    name: str
    role: str
    job: str
    account: str
    site: str
    units: str
    verb: str  # for giving a job to a site
    prefixes: tuple[str, str, str]  # of the ids of jobs, accounts and sites
    kinds: tuple[str, str, str]
    regions: tuple[str, str, str]
    account_names: tuple[str, ...]
    pieces: str  # what a job comes in, each with a size
    decoy_read: str  # what a tool that is of no use here shows

    def words(self, text: str) -> str:
        """`text` with this trade's own nouns in it."""
        return text.format_map(vars(self))

    def key(self, text: str) -> str:
        """The same, as the name of a tool or a column."""
        return self.words(text).replace(" ", "_")


PLACES = (
    *("Alder", "Brook", "Cinder", "Dunlin", "Elm", "Fenwick", "Garnet", "Heron", "Ivory"),
    *("Juniper", "Kestrel", "Linden", "Marram", "Nettle", "Osier", "Pipit", "Quill", "Rowan"),
    *("Sorrel", "Teasel", "Umber", "Vetch", "Wren", "Yarrow"),
)
DOMAINS = (
    Domain(
        name="freight",
        role="You are the dispatcher of a wholesaler.",
        job="order",
        account="customer",
        site="depot",
        units="cartons",
        verb="allocate",
        prefixes=("SO", "CU", "DP"),
        kinds=("ambient", "chilled", "fragile"),
        regions=("north", "midlands", "south"),
        account_names=("Grocers", "Stores", "Catering"),
        pieces="pallets",
        decoy_read="invoice",
    ),
    Domain(
        name="repairs",
        role="You plan the work of a building maintenance firm.",
        job="repair",
        account="landlord",
        site="crew",
        units="hours",
        verb="assign",
        prefixes=("RP", "LL", "CW"),
        kinds=("electrical", "plumbing", "roofing"),
        regions=("harbour", "old town", "uplands"),
        account_names=("Lettings", "Estates", "Housing"),
        pieces="crates",
        decoy_read="photo",
    ),
    Domain(
        name="compute",
        role="You run the batch queue of a research computing centre.",
        job="job",
        account="project",
        site="cluster",
        units="node hours",
        verb="schedule",
        prefixes=("JB", "PJ", "CL"),
        kinds=("simulation", "training", "rendering"),
        regions=("campus", "coast", "valley"),
        account_names=("Genomics", "Climate", "Materials"),
        pieces="input files",
        decoy_read="log",
    ),
)
