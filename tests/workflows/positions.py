"""The places where a template may stand, and awkward texts to put there."""

import random

# Each command, and what it must print, with @ for the value.
POSITIONS = {
    "printf %s {{v}}": "@",
    'printf %s "a {{v}} b"': "a @ b",
    "printf %s 'a \"{{v}}\" b'": 'a "@" b',
    "printf %s a{{v}}'{{v}}'\"{{v}}\"": "a@@@",
    "cat <<EOF\n'{{v}}' \"{{v}}\" \\$x\nEOF": "'@' \"@\" $x\n",
    "cat <<-EOF; printf %s '{{v}}'\n\t{{v}}\n\tEOF": "@\n@",
    "cat <<EOF\n$(printf '%s.' '{{v}}')\nEOF": "@.\n",
    'printf %s "$(printf \'%s.\' "$(printf %s. {{v}})")"': "@..",
    'x={{v}}; y="$x"; printf %s "$y"': "@",
    'for x in {{v}}; do printf %s "$x"; done': "@",
    'printf %s "$(case {{v}} in {{v}}) printf %s. {{v}};; esac)"': "@.",
    "# it's {{v}}\nprintf %s \\\n  {{v}} # \"": "@",
    "sh -c 'printf %s \"$1\"' sh {{v}}": "@",
    'printf %s "{{"$"}}{{v}} \\{{v}} ${#}{{v}}"': "$@ \\@ 0@",
    'printf "{{v}} 100%%"': "@ 100%",
    'show() { printf %s "$1"; }; show {{v}}': "@",
    "printf %s '{{\"{{\"}}.Id}}' {{v}}": "{{.Id}}@",
}
TRAPS = [
    "$(touch ran)",
    "`touch ran`",
    "a[$(touch ran)]",
    "'; touch ran; '",
    '"; touch ran; "',
    "\nE\nEOF\ntouch ran\n",
    "; touch ran",
]
_PIECES = [
    *TRAPS,
    *"'\"\\$`\n\t *?~#&|<>()[]{}!%;=\r",
    "{{v}}",
    "{{env.HOME}}",
    "$HOME",
    "%s",
    "\\n",
    "你好",
    "🙂",
    "-n",
    "--",
    "EOF",
]


def texts(seed, count):
    chance = random.Random(seed)
    return ["", "-n", *TRAPS[:3], *("".join(chance.choices(_PIECES, k=chance.randint(1, 8))) for _ in range(count))]
