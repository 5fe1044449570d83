<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
<title>Zoo Runner: IREE regressions and fixes</title>
<id>{{ urn("feed " ~ oldest) }}</id>
<updated>{{ updated.isoformat() }}</updated>
<author><name>Zoo Runner</name></author>
<link rel="self" href="{{ address }}feed.xml"/>
<link href="{{ address }}index.html"/>
{% for run in entries %}
{% set news = run.news %}
<entry>
<title>{{ run.header.config.name }}: {{ news.headline }} with {{ build_name(run.header.toolchain) }}{{ news.tail }}</title>
<id>{{ urn(run.header.id) }}</id>
<updated>{{ run.header.started.isoformat() }}</updated>
<link href="{{ address }}{{ run_url(run.header) }}"/>
<content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml">
{% if run.setup_change %}<p>{{ run.setup_change }}</p>{% endif %}
{% for title, groups in (("Regressed", news.regressed), ("Worse", news.worse), ("Fixed", news.fixed)) if groups %}
<h2>{{ title }}: {{ count_rows(groups) }}</h2>
{% for group in groups[:20] %}
<p>{{ group.failure.signature or outcome(group.failure) }} ({{ counted(group.rows | length, "case") }})</p>
<ul>{% for row in group.rows[:10] %}<li><a href="{{ address }}{{ case_url(row.case) }}">{{ row.case }}</a>: {{ outcome(row.before) }} → {{ outcome(row.after) }}{% for words in range_words(row.regression, run.previous) %}; {{ words }}{% endfor %}</li>{% endfor %}</ul>
{% endfor %}
{% endfor %}
{% if run.diff.broken %}
<h2>Newly broken expectations: {{ run.diff.broken | length }}</h2>
<ul>{% for result in run.diff.broken[:20] %}<li><a href="{{ address }}{{ case_url(result.case) }}">{{ result.case }}</a>: {{ outcome(result) }}; {{ expectation_words(result.expected) }}</li>{% endfor %}</ul>
{% endif %}
</div></content>
</entry>
{% endfor %}
</feed>
