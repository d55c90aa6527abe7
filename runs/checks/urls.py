from django.urls import path

from runs.checks import editing, views

urlpatterns = [
    path("gpts/<pk>/checks", editing.page, name="checks"),
    path("gpts/<pk>/checks/new", editing.edit, name="add_check"),
    path("gpts/<pk>/checks/upload", editing.upload, name="upload_checks"),
    path("gpts/<pk>/checks/compare", views.start, name="compare"),
    path("gpts/<pk>/checks/gate", views.gate, name="gate"),
    path("gpts/<pk>/checks/<key>", editing.edit, name="check"),
    path("runs/<pk>/check", editing.from_answer, name="save_as_check"),
    path("comparisons/<pk>", views.show, name="comparison"),
    path("comparisons/<pk>/cancel", views.cancel, name="cancel_comparison"),
    path("comparisons/<pk>/csv", views.export, name="export_comparison"),
    path("comparisons/<pk>/<int:variant>", views.trials, name="trials"),
    path("comparisons/<pk>/<int:variant>/apply", views.apply, name="apply_variant"),
    path("comparisons/<pk>/<int:variant>/<int:number>", views.trials, name="trials"),
]
