from django.urls import path

from annotator.api import desk, uploads

urlpatterns = [
    path("desk/<slug:key>/sessions/", desk.Sessions.as_view(), name="api-sessions"),
    path("desk/<slug:key>/trials/", desk.Trials.as_view(), name="api-trials"),
    path("desk/<slug:key>/answers/", desk.Answers.as_view(), name="api-answers"),
    path("desk/<slug:key>/progress/", desk.Progress.as_view(), name="api-progress"),
    path("sets/<int:pk>/uploads/", uploads.Uploads.as_view(), name="api-uploads"),
    path("uploads/<int:pk>/", uploads.UploadDetail.as_view(), name="api-upload"),
    path("uploads/<int:pk>/files/", uploads.UploadFiles.as_view(), name="api-upload-files"),
]
