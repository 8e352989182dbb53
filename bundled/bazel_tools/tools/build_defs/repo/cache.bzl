"""What a download is known by in the repository cache, besides its checksum."""

DEFAULT_CANONICAL_ID_ENV = "BAZEL_HTTP_RULES_URLS_AS_DEFAULT_CANONICAL_ID"

CANONICAL_ID_DOC = "A cached file counts only if it was downloaded under the same id, which defaults to the URLs."

def get_default_canonical_id(repository_ctx, urls):
    """The URLs, so that a new URL with a forgotten checksum is noticed."""
    return "" if repository_ctx.getenv(DEFAULT_CANONICAL_ID_ENV) == "0" else " ".join(urls)
