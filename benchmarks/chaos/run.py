"""One run: start everything, let the customers in with the faults among them, wait for quiet, and judge."""

import asyncio
from contextlib import AsyncExitStack
from pathlib import Path
from time import monotonic

from benchmarks.chaos.audit import audit
from benchmarks.chaos.bank import Bank
from benchmarks.chaos.client import OPERATORS, PATIENCE_SECONDS, TOKEN_SECRET, Client
from benchmarks.chaos.customer import Customer
from benchmarks.chaos.faults import Scene, Strike
from benchmarks.chaos.fleet import Fleet
from benchmarks.chaos.judge import nobody_is_stranded
from benchmarks.chaos.ledger import Ledger
from benchmarks.chaos.operators import Operators
from benchmarks.chaos.plan import Plan
from benchmarks.chaos.report import Report, report_on
from benchmarks.chaos.stores import SQLite, store_for

_CUSTOMERS_AT_ONCE = 100
_FAULTS_AT_ONCE = 3


async def run(
    plan: Plan,
    folder: Path,
    *,
    workers: int = 3,
    may_mount: bool = False,
    sabotage: str = "",
    seconds_to_settle: float = PATIENCE_SECONDS,
) -> Report:
    """Leaves the ledger and the workers' logs in `folder`."""
    began, ledger = monotonic(), Ledger()
    variables = {
        "FLOWKIT_STAFF_KEYS": ",".join(f"{name}={key}" for name, key in OPERATORS.items()),
        "FLOWKIT_TOKEN_SECRET": TOKEN_SECRET,
        "CHAOS_SABOTAGE": sabotage,
    }
    async with AsyncExitStack() as stack:
        pipe = stack.enter_context(ledger.listening(folder / "ledger.jsonl"))
        store = await stack.enter_async_context(store_for(plan, folder, workers, may_mount=may_mount))
        bank = await stack.enter_async_context(Bank(plan, ledger))
        variables["CHAOS_BANK"] = bank.url
        fleet = await stack.enter_async_context(Fleet(store.worker_urls, folder, ledger, pipe, variables))
        client = await stack.enter_async_context(Client(fleet, ledger, plan.seed))
        await fleet.ready(workers)
        async with asyncio.TaskGroup() as group:
            operators = Operators(plan, client, bank, ledger)
            staff = group.create_task(operators.work())
            await _play(plan, Scene(store, fleet, client, ledger, folder))
            await _settle(plan, store.url, operators, seconds_to_settle)
            staff.cancel()
        await fleet.stop()  # So that a worker which has only just woken has done its worst.
        stored = await audit(store.url, plan.scripts)
    disk = f" (disk filled by {store.disk.name})" if isinstance(store, SQLite) else ""
    title = f"{plan.store}{disk}, {workers} workers, seed {plan.seed}, {monotonic() - began:.0f} s"
    return report_on(title, ledger, stored)


async def _play(plan: Plan, scene: Scene) -> None:
    """Faults strike in order and then overlap, but not two of a kind.

    Customers wait for the faults to keep up, so that each has fresh ones to strike.
    """
    faults = {fault.conversation: fault for fault in plan.faults}
    customers = asyncio.Semaphore(_CUSTOMERS_AT_ONCE)
    in_force: dict[str, asyncio.Task[None]] = {}
    strike = None
    async with asyncio.TaskGroup() as group:
        for conversation in plan.scripts:
            await customers.acquire()
            if fault := faults.get(conversation):
                if strike:
                    await strike.landed.wait()
                while fault.kind in in_force or len(in_force) >= _FAULTS_AT_ONCE:
                    await asyncio.wait(in_force.values(), return_when="FIRST_COMPLETED")
                    in_force = {kind: task for kind, task in in_force.items() if not task.done()}
                strike = Strike(fault, scene)
                in_force[fault.kind] = group.create_task(strike.run())
            customer = Customer(conversation, plan, scene.client, scene.ledger, scene.folder)
            group.create_task(customer.talk()).add_done_callback(lambda _: customers.release())


async def _settle(plan: Plan, url: str, operators: Operators, seconds: float) -> None:
    """Wait until the operators have emptied the inbox, and up to `seconds` for conversations that look stranded."""
    began, unsettled = monotonic(), list(plan.scripts)
    while (unsettled or operators.in_hand) and monotonic() < began + PATIENCE_SECONDS:
        await asyncio.sleep(0.2)
        patient = operators.in_hand or monotonic() < began + seconds
        unsettled = [
            conversation
            for conversation, stored in (await audit(url, unsettled)).items()
            if (patient and any(nobody_is_stranded((), stored)))
            or (stored.in_inbox and plan.scripts[conversation] != "ignored")
        ]
