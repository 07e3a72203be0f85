-- A process with the app brings holds, failures and scheduled starts up to date once they are marked as due.
UPDATE flowkit.conversations SET due_at = 0
WHERE strpos(snapshot, '"schedules":[{') > 0 OR key IN (SELECT conversation FROM flowkit.interrupts WHERE status = 'open');
