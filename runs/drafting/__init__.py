"""The Create tab: a model that writes a draft from what a person says."""
