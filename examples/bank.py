"""A bank whose flows share one identity check, and whose large transfers need approval. The PIN is 4821.

FLOWKIT_SECRET_KEY=some-long-random-key flowkit chat --app examples.bank:agent
"""

from datetime import timedelta
from decimal import Decimal
from hmac import compare_digest

from pydantic import BaseModel, Field, SecretStr

from flowkit import (
    REVIEW,
    Agent,
    Approval,
    Flow,
    PersonName,
    RecoverableToolError,
    action,
    call,
    collect,
    confirm,
    reply,
    tool,
)


class Login(BaseModel):
    pin: SecretStr = Field(description="It proves that this is your account. I don't keep it in the transcript.")


class Account(BaseModel):
    holder: str
    balance: Decimal


class Payment(BaseModel):
    payee: PersonName
    amount: Decimal = Field(gt=0, decimal_places=2)


@tool(read_only=True)
def log_in(pin: SecretStr) -> Account:
    if not compare_digest(pin.get_secret_value().encode(), b"4821"):
        raise RecoverableToolError("wrong PIN", say="That PIN isn't right.")
    return Account(holder="Sam", balance=Decimal("2400.00"))


@tool(approval=Approval(when=lambda amount: amount > 1000, expires=timedelta(hours=4)))
def pay(account: Account, payee: str, amount: Decimal) -> str:
    """Send money from the customer's account."""
    if amount > account.balance:
        raise RecoverableToolError("not enough money", fields=["amount"], say="That's more than you have.")
    return "TX-204"


verify = Flow("verify", collect("login", Login, ask="What's your PIN?"), action("account", log_in), returns="account")
identity = call("account", verify, remember=timedelta(minutes=10))

balance = Flow(
    "balance",
    identity,
    reply("tell", "{{ account.holder }}, you have ${{ account.balance }}."),
    description="Check your balance",
    examples=["what's my balance", "how much is in my account", "check my balance"],
)

transfer = Flow(
    "transfer",
    identity,
    collect("payment", Payment, ask={"payee": "Who is it for?", "amount": "How much?"}),
    confirm("check", "Send ${{ amount }} to {{ payee }}?"),
    action("reference", pay, on_error=REVIEW),
    reply("done", "I've sent ${{ amount }} to {{ payee }}."),
    description="Send money",
    examples=["send money", "make a transfer", "I want to pay someone"],
)

agent = Agent("bank", flows=[balance, transfer])
