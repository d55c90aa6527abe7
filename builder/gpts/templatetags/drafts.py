"""Template filters for the parts of the editor that follow the draft."""

from django.template import Library

from builder.gpts import draft_summaries, drafts

register = Library()

register.filter("model_summary", draft_summaries.model)
register.filter("architecture_summary", draft_summaries.architecture)
register.filter("limits_summary", draft_summaries.limits)
register.filter("other_settings", draft_summaries.other_settings)
register.filter("files_fingerprint", drafts.files_fingerprint)
register.filter("functions_fingerprint", drafts.functions_fingerprint)
