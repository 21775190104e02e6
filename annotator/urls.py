from django.contrib.auth.views import LogoutView
from django.urls import include, path

from annotator.pages import (
    accounts,
    desk,
    erasing,
    errors,
    importing,
    joining,
    operations,
    pairs,
    panels,
    people,
    photos,
    queue,
    report,
    results,
    rounds,
    sets,
    studies,
    uploads,
)

handler400, handler403, handler404 = errors.bad_request, errors.forbidden, errors.not_found

urlpatterns = [
    path("api/v1/", include("annotator.api.urls")),
    path("sign-in/", accounts.SignIn.as_view(), name="sign-in"),
    path("sign-out/", LogoutView.as_view(), name="sign-out"),
    path("password/", accounts.ChangePassword.as_view(), name="password"),
    path("setup/<slug:token>/", accounts.setup, name="setup"),
    path("account/", accounts.account, name="account"),
    path(
        "reset/<slug:uidb64>/<slug:token>/", accounts.ResetPassword.as_view(), name="reset-password"
    ),
    path("health/", queue.health, name="health"),
    # For raters.
    path("join/<slug:token>/", joining.join, name="join"),
    path("rate/<slug:key>/", desk.desk, name="desk"),
    path("rate/<slug:key>/consent/", joining.ask_consent, name="desk-consent"),
    path("rate/<slug:key>/questions/", joining.ask_questions, name="desk-questions"),
    path("rate/<slug:key>/exemplars/<int:value>.jpg", desk.exemplar, name="desk-exemplar"),
    # Studies and their people.
    path("", studies.study_list, name="studies"),
    path("studies/new/", studies.new_study, name="new-study"),
    path("studies/<int:pk>/", studies.study_page, name="study"),
    path("studies/<int:pk>/settings/", studies.study_settings, name="study-settings"),
    path("studies/<int:pk>/log/", studies.study_log, name="study-log"),
    path("studies/<int:pk>/people/", people.people, name="people"),
    path("studies/<int:pk>/people/invite/", people.invite_member, name="invite-member"),
    path("members/<int:pk>/remove/", people.remove_member, name="remove-member"),
    path("members/<int:pk>/role/", people.switch_role, name="switch-role"),
    path("members/<int:pk>/password/", people.reset_password, name="member-password"),
    path("studies/<int:pk>/queue/", queue.queue, name="queue"),
    path("operations/<int:pk>/", operations.operation_page, name="operation"),
    path("operations/<int:pk>/file/", operations.operation_file, name="operation-file"),
    path("studies/<int:pk>/erase/", erasing.erase_study, name="erase-study"),
    path("studies/<int:pk>/erase-subject/", erasing.erase_subject, name="erase-subject"),
    path("raters/<int:pk>/erase/", erasing.erase_rater, name="erase-rater"),
    path("sets/<int:pk>/erase/", erasing.erase_set, name="erase-set"),
    path("uploads/<int:pk>/erase/", erasing.erase_upload, name="erase-upload"),
    path("photos/<int:pk>/erase/", erasing.erase_photo, name="erase-photo"),
    path("links/<int:pk>/revoke/", people.revoke_link, name="revoke-link"),
    path("links/<int:pk>/endings/", rounds.link_endings, name="link-endings"),
    path(
        "studies/<int:pk>/people/exposed-links/", people.settle_exposed_links, name="exposed-links"
    ),
    path("resets/<int:pk>/revoke/", people.revoke_password_link, name="revoke-password-link"),
    path("raters/<int:pk>/new-link/", people.replace_link, name="replace-link"),
    path("raters/<int:pk>/exclude/", people.exclude_rater, name="exclude-rater"),
    path("raters/<int:pk>/include/", people.include_rater, name="include-rater"),
    *(
        path(
            f"seats/<int:pk>/{change}/",
            people.change_seat,
            {"change": change},
            name=f"seat-{change}",
        )
        for change in ("remove", "restore", "waive")
    ),
    # Photos.
    path("studies/<int:pk>/sets/new/", sets.new_set, name="new-set"),
    path("sets/<int:pk>/", sets.set_page, name="set"),
    path("sets/<int:pk>/settings/", sets.set_settings, name="set-settings"),
    path("sets/<int:pk>/correction/", sets.change_correction, name="set-correction"),
    path("sets/<int:pk>/retry/", sets.retry, name="set-retry"),
    path("sets/<int:pk>/automated.csv", sets.automated_csv, name="set-csv"),
    path("sets/<int:pk>/upload/", uploads.upload_page, name="upload"),
    path("sets/<int:pk>/metadata/", uploads.metadata_page, name="metadata"),
    path("sets/<int:pk>/metadata/remove/", uploads.remove_columns, name="remove-columns"),
    path("uploads/<int:pk>/", uploads.upload_report, name="upload-report"),
    path("uploads/<int:pk>/report.csv", uploads.upload_csv, name="upload-csv"),
    path("uploads/<int:pk>/folders/", uploads.keep_folders, name="upload-folders"),
    path("photos/<int:pk>/", photos.photo_page, name="photo"),
    path("photos/<int:pk>/thumbnail.jpg", photos.thumbnail, name="thumbnail"),
    path("analyses/<int:pk>/<slug:name>.jpg", photos.stage, name="stage"),
    # Impostor pairs.
    path("sets/<int:pk>/pairs/", pairs.pairs_page, name="pairs"),
    path("sets/<int:pk>/pairs/arcface/", pairs.run_arcface, name="run-arcface"),
    path("scores/<int:pk>/remove/", pairs.remove_scores, name="remove-scores"),
    path("samples/<int:pk>/", pairs.sample_page, name="sample"),
    path("samples/<int:pk>/pairs.csv", pairs.pairs_csv, name="pairs-csv"),
    path("samples/<int:pk>/again/", pairs.draw_again, name="draw-again"),
    path("samples/<int:pk>/rounds/", pairs.make_rounds, name="sample-rounds"),
    path("pairs/<int:pk>/exclude/", pairs.exclude, name="exclude-pair"),
    path("exclusions/<int:pk>/put-back/", pairs.put_back, name="put-pair-back"),
    # Panels.
    path("studies/<int:pk>/panels/", panels.panel_list, name="panels"),
    path("panels/<int:pk>/", panels.panel_page, name="panel"),
    path("exemplars/<int:pk>/choose/", panels.choose, name="choose-exemplar"),
    path("exemplars/<int:pk>.jpg", panels.exemplar_image, name="exemplar"),
    # Rounds.
    path("sets/<int:pk>/rounds/new/", rounds.new_round, name="new-round"),
    path("sets/<int:pk>/rounds/paper/", rounds.paper_rounds, name="paper-rounds"),
    path("rounds/<int:pk>/", rounds.round_page, name="round"),
    path("rounds/<int:pk>/settings/", rounds.edit_round, name="round-settings"),
    path("rounds/<int:pk>/photos/", rounds.round_photos, name="round-photos"),
    path("rounds/<int:pk>/invite/", rounds.invite, name="round-invite"),
    path("rounds/<int:pk>/open-link/", rounds.make_open_link, name="round-link"),
    path("rounds/<int:pk>/rate/", rounds.rate_it_yourself, name="round-rate"),
    *(
        path(
            f"rounds/<int:pk>/{change}/",
            rounds.change_round,
            {"change": change},
            name=f"round-{change}",
        )
        for change in ("open", "open-series", "close", "redraft", "clone", "delete")
    ),
    path("items/<int:pk>/forget/", rounds.forget_answer, name="item-forget"),
    path("rounds/<int:pk>/results/", results.results_page, name="round-results"),
    path("rounds/<int:pk>/<slug:table>.csv", results.round_csv, name="round-csv"),
    path("rounds/<int:pk>/results.xlsx", results.round_workbook, name="round-workbook"),
    path("rounds/<int:pk>/report/", report.report_page, name="round-report"),
    path("rounds/<int:pk>/report/<slug:slug>.svg", report.chart, name="round-chart"),
    path("rounds/<int:pk>/report/cuts/", report.save_cuts, name="round-save-cuts"),
    path("rounds/<int:pk>/results.zip", report.archive, name="round-archive"),
    path("rounds/<int:pk>/publish/", report.publish, name="round-publish"),
    path("studies/<int:pk>/import/", importing.import_ratings, name="import-ratings"),
    path("rounds/<int:pk>/import/rename/", importing.rename_round, name="rename-import"),
    path("rounds/<int:pk>/import/delete/", importing.delete_round, name="delete-import"),
]
