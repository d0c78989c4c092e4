"""The hosts of models' providers."""

ANTHROPIC = ("api.anthropic.com", "platform.claude.com")  # the second renews a login
OPENAI = ("api.openai.com", "chatgpt.com", "auth.openai.com")
GOOGLE = (
    "generativelanguage.googleapis.com",
    "cloudcode-pa.googleapis.com",
    "oauth2.googleapis.com",
    "www.googleapis.com",
)
# For the programs that can use any of them.
USUAL = (
    *ANTHROPIC,
    *OPENAI,
    "generativelanguage.googleapis.com",
    "api.cerebras.ai",
    "api.deepseek.com",
    "api.fireworks.ai",
    "api.githubcopilot.com",
    "api.groq.com",
    "api.mistral.ai",
    "api.moonshot.ai",
    "api.moonshot.cn",
    "api.together.xyz",
    "api.x.ai",
    "api.z.ai",
    "dashscope.aliyuncs.com",
    "open.bigmodel.cn",
    "openrouter.ai",
)
