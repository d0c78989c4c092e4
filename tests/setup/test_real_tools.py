"""`ua init` with the real build tools. Their libraries are Debian's, so nothing is downloaded."""

from pathlib import Path

import pytest
import yaml

from tests.box import by_item, missing, needs

MAVEN_REPOSITORY = Path("/usr/share/maven-repo")
JAVA = {
    "src/main/java/Sums.java": "class Sums { static int add(int a, int b) { return a + b; } }",
    "src/test/java/SumsTest.java": """public class SumsTest {
        @org.junit.Test public void adds() { org.junit.Assert.assertEquals(3, Sums.add(1, 2)); }
        @org.junit.Test @org.junit.Ignore public void carries() {}
    }""",
}
POM = """<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version>
<properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies>
<build><plugins>{}</plugins></build></project>"""
GRADLE = """apply plugin: 'java'
dependencies { testImplementation files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar') }
"""
CMAKE = {
    "Makefile": "test:\n\t@echo only a demo\n",
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.10)\nproject(sums C)\nenable_testing()\n"
    "add_executable(adds sums.c tests/adds.c)\nadd_test(NAME adds COMMAND adds)\n",
    "sums.c": "int add(int a, int b) { return a + b; }\n",
    "tests/adds.c": "int add(int, int);\nint main(void) {\nif (add(1, 2) != 3) return 1;\nreturn 0; }\n",
}
DJANGO = {
    "manage.py": "import os\nfrom django.core import management\n"
    "os.environ['DJANGO_SETTINGS_MODULE'] = 'settings'\nmanagement.execute_from_command_line()\n",
    "settings.py": "SECRET_KEY = 'x'\nINSTALLED_APPS = ['django.contrib.staticfiles', 'shop']\n"
    "STATIC_URL = '/s/'\nSTATIC_ROOT = 'collected'\n"
    "STATICFILES_STORAGE = 'django.contrib.staticfiles.storage.ManifestStaticFilesStorage'\n"
    "STORAGES = {'staticfiles': {'BACKEND': STATICFILES_STORAGE}}\n"
    "import django\nif django.VERSION >= (4, 2): del STATICFILES_STORAGE\n",
    "shop/__init__.py": "",
    "shop/static/a.css": "",
    "shop/tests.py": "from django.templatetags.static import static\nfrom django.test import SimpleTestCase\n"
    "class Pages(SimpleTestCase):\n    def test_style(self): assert static('a.css')\n",
}


def install(box, *programs):
    for program in programs:
        (box.tmp / "bin" / program).symlink_to(needs(program))


def require(path):
    if not Path(path).exists():
        missing(f"{path} is not installed; .ci/run installs it")


def init(box, files, agent="true"):
    """Returns what it said, and what it wrote."""
    box.commit(files)
    said = box.ua("init", "--agent", agent).err
    return said, yaml.safe_load((box.root / ".ua/config.yaml").read_text())


def newest_plugin(name):
    folder = MAVEN_REPOSITORY / "org/apache/maven/plugins" / name
    require(folder)
    version = max(folder.glob("*/*.jar"), key=lambda jar: [int(part) for part in jar.parent.name.split(".")]).parent
    return f"<plugin><artifactId>{name}</artifactId><version>{version.name}</version></plugin>"


def test_maven(box):
    install(box, "mvn", "java")
    mirror = f"<id>debian</id><mirrorOf>*</mirrorOf><url>file://{MAVEN_REPOSITORY}</url>"
    box.write({Path.home() / ".m2/settings.xml": f"<settings><mirrors><mirror>{mirror}</mirror></mirrors></settings>"})
    plugins = [newest_plugin(f"maven-{name}-plugin") for name in ("resources", "compiler", "surefire")]
    said, config = init(box, JAVA | {"pom.xml": POM.format("".join(plugins))})
    assert "1 test passed, 1 skipped" in said
    assert config["gate"] == "mvn -B -ntp test"
    assert config["run_tests"] == "mvn -B -ntp test -Dsurefire.failIfNoSpecifiedTests=false {{files}}"


def test_gradle(box):
    install(box, "gradle", "java")
    require("/usr/share/java/junit4.jar")
    said, config = init(box, JAVA | {"build.gradle": GRADLE})
    assert "1 test passed, 1 skipped" in said
    assert config["gate"] == "gradle test"
    assert config["run_tests"] == "gradle test {{files}}"


@pytest.mark.parametrize("ignored", ["build/\n", ""])
def test_cmake_beside_a_make_test_that_is_only_a_demo(box, ignored):
    install(box, "cmake", "ctest", "make", "cc")
    builds = "cmake -B build && cmake --build build && echo Sums >notes.txt"
    agent = by_item(good=builds, bad="sed -i 's/a + b/a - b/' sums.c; sed -i '/!= 3/d' tests/adds.c")
    init(box, CMAKE | {".gitignore": ignored}, agent)
    box.publish()
    box.ua("backlog", "add", "Good")
    box.ua("backlog", "add", "Bad")
    said = box.ua("loop", code=None)
    assert "bad: its change is held: old tests" in said
    assert box.files() == sorted([*CMAKE, "notes.txt", "readme.txt"])


def test_django_with_a_manifest_of_static_files(box):
    """In place of a new environment, it gets Debian's Python."""
    require("/usr/lib/python3/dist-packages/django")
    box.program("python3", "mkdir -p .venv/bin; ln -s /usr/bin/python3 .venv/bin/python; ln -s /bin/true .venv/bin/pip")
    said, config = init(box, DJANGO)
    assert "| ValueError: Missing staticfiles manifest entry" in said
    assert config["setup"].endswith("django && .venv/bin/python manage.py collectstatic --noinput")
    assert config["gate"] == ".venv/bin/python manage.py test --noinput"
    assert config["run_tests"] == ".venv/bin/python manage.py test --noinput {{files}}"
