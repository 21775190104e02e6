from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("automation", "0001_initial")]

    operations = [migrations.AddField("matcher", "is_hidden", models.BooleanField(default=False))]
