"""A document's text is taken out, translated and put back. The rest of the file stays as it is."""

from fairseq_pivot.documents.formats import is_document, translate_document
from fairseq_pivot.documents.output import writing

__all__ = ["is_document", "translate_document", "writing"]
