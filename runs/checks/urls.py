from django.urls import path

from runs.checks.views import checks, comparisons

urlpatterns = [
    path("gpts/<pk>/checks", checks.page, name="checks"),
    path("gpts/<pk>/checks/new", checks.edit, name="add_check"),
    path("gpts/<pk>/checks/upload", checks.upload, name="upload_checks"),
    path("gpts/<pk>/checks/csv", checks.export, name="export_checks"),
    path("gpts/<pk>/checks/compare", comparisons.start, name="compare"),
    path("gpts/<pk>/checks/gate", comparisons.gate, name="gate"),
    path("gpts/<pk>/checks/<key>", checks.edit, name="check"),
    path("runs/<pk>/check", checks.from_answer, name="save_as_check"),
    path("comparisons/<pk>", comparisons.show, name="comparison"),
    path("comparisons/<pk>/cancel", comparisons.cancel, name="cancel_comparison"),
    path("comparisons/<pk>/csv", comparisons.export, name="export_comparison"),
    path("comparisons/<pk>/<int:variant>", comparisons.trials, name="trials"),
    path("comparisons/<pk>/<int:variant>/apply", comparisons.apply, name="apply_variant"),
    path("comparisons/<pk>/<int:variant>/<int:number>", comparisons.trials, name="trials"),
]
