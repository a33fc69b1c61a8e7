"""Plans one step of a campaign, purely from the last report. docs/campaigns.md states the rules."""
