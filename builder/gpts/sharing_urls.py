from django.urls import path

from builder.gpts.views import explore, links, versions

urlpatterns = [
    path("explore", explore.explore, name="explore"),
    path("gpts/<pk>/people", links.set_people, name="set_people"),
    path("gpts/<pk>/versions", versions.history, name="versions"),
    path("gpts/<pk>/versions/<int:number>", versions.restore, name="restore_version"),
]
