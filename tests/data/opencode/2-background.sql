CREATE TABLE `project` (
          `id` text PRIMARY KEY,
          `worktree` text NOT NULL,
          `vcs` text,
          `name` text,
          `icon_url` text,
          `icon_url_override` text,
          `icon_color` text,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          `time_initialized` integer,
          `time_active` integer DEFAULT 0 NOT NULL,
          `time_archived` integer,
          `sandboxes` text NOT NULL,
          `commands` text
        );
INSERT INTO project VALUES('0214bad44254af08e12b949aef7e2f58d254e4c4','/home/dev/shop','git',NULL,NULL,NULL,NULL,1798695397280,1798695397280,NULL,1798695397349,NULL,'[]',NULL);
CREATE TABLE `session_v2` (
          `id` text PRIMARY KEY,
          `project_id` text NOT NULL,
          `workspace_id` text,
          `parent_id` text,
          `fork_session_id` text,
          `fork_boundary` text,
          `slug` text NOT NULL,
          `directory` text NOT NULL,
          `path` text,
          `title` text,
          `version` text NOT NULL,
          `share_url` text,
          `summary_additions` integer,
          `summary_deletions` integer,
          `summary_files` integer,
          `summary_diffs` text,
          `metadata` text,
          `cost` real DEFAULT 0 NOT NULL,
          `tokens_input` integer DEFAULT 0 NOT NULL,
          `tokens_output` integer DEFAULT 0 NOT NULL,
          `tokens_reasoning` integer DEFAULT 0 NOT NULL,
          `tokens_cache_read` integer DEFAULT 0 NOT NULL,
          `tokens_cache_write` integer DEFAULT 0 NOT NULL,
          `revert` text,
          `permission` text,
          `agent` text,
          `model` text,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          `time_busy` integer,
          `time_idle` integer,
          `time_viewed` integer,
          `idle_outcome` text,
          `time_compacting` integer,
          `time_archived` integer,
          `time_suspended` integer,
          `resume_attempts` integer DEFAULT 0 NOT NULL,
          CONSTRAINT `fk_session_v2_project_id_project_id_fk` FOREIGN KEY (`project_id`) REFERENCES `project`(`id`) ON DELETE CASCADE
        );
CREATE INDEX `session_v2_project_idx` ON `session_v2` (`project_id`);
CREATE INDEX `session_v2_workspace_idx` ON `session_v2` (`workspace_id`);
CREATE INDEX `session_v2_parent_idx` ON `session_v2` (`parent_id`);
CREATE INDEX `session_v2_time_suspended_idx` ON `session_v2` (`time_suspended`) WHERE "session_v2"."time_suspended" is not null;
INSERT INTO session_v2 VALUES('ses_d3566544cffeD8GiD1G62w7284','0214bad44254af08e12b949aef7e2f58d254e4c4',NULL,NULL,NULL,NULL,'crisp-harbor','/home/dev/shop','','Shop session','2.2.5',NULL,NULL,NULL,NULL,NULL,NULL,0.0,1600,160,40,2400,0,NULL,NULL,NULL,NULL,1798695398380,1798695410972,1798695405976,1798695411030,NULL,'succeeded',NULL,NULL,NULL,0);
CREATE TABLE `session_message` (
          `id` text PRIMARY KEY,
          `session_id` text NOT NULL,
          `type` text NOT NULL,
          `seq` integer NOT NULL,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          `data` text NOT NULL,
          CONSTRAINT `fk_session_message_session_id_session_v2_id_fk` FOREIGN KEY (`session_id`) REFERENCES `session_v2`(`id`) ON DELETE CASCADE
        );
CREATE UNIQUE INDEX `session_message_session_seq_idx` ON `session_message` (`session_id`,`seq`);
CREATE INDEX `session_message_session_type_seq_idx` ON `session_message` (`session_id`,`type`,`seq`);
CREATE INDEX `session_message_session_time_created_id_idx` ON `session_message` (`session_id`,`time_created`,`id`);
CREATE INDEX `session_message_time_created_idx` ON `session_message` (`time_created`);
INSERT INTO session_message VALUES('msg_2ca99bdde001zl3WGWh9QGJBy3','ses_d3566544cffeD8GiD1G62w7284','user',4,1798695406140,1798695406151,'{"time":{"created":1798695406140},"text":"Go.\n\n<file name=\"a.txt\">\na\nb\n\n</file>","files":[]}');
INSERT INTO session_message VALUES('msg_2ca99cb15001IYbjOyCNTJTnzH','ses_d3566544cffeD8GiD1G62w7284','assistant',7,1798695406430,1798695407885,'{"time":{"created":1798695406430,"streamed":1798695407192,"completed":1798695407868},"agent":"build","model":{"id":"scripted","providerID":"scripted"},"content":[{"type":"tool","id":"call_1","name":"shell","executed":false,"state":{"status":"completed","input":{"command":"sleep 1; exit 4","background":true},"content":[{"type":"text","text":"Command moved to the background (shell ID: sh_2ca99cecb001iK46p6k57qV2Ej).\nOutput is streaming to: /home/dev/.local/share/opencode/shell/0214bad44254af08e12b949aef7e2f58d254e4c4/sh_2ca99cecb001iK46p6k57qV2Ej.out"},{"type":"text","text":"You will be notified automatically when the command finishes. The notification will include the command''s output. Unless the user explicitly asks otherwise, DO NOT poll for completion, even if you need the final result to continue. Repeatedly sleeping and reading or searching the output file is polling, not useful work. You may read the current output if it lets you do useful work now, but do not repeatedly check it while waiting for the command to finish. Keep working on anything that does not depend on the result. If you have nothing else to do, end your response; you will be resumed automatically when the command finishes."}],"metadata":{"status":"running","truncated":false,"shellID":"sh_2ca99cecb001iK46p6k57qV2Ej"}},"time":{"created":1798695407007,"ran":1798695407094,"completed":1798695407372}},{"type":"tool","id":"call_2","name":"shell","executed":false,"state":{"status":"completed","input":{"command":"sleep 5","timeout":300},"content":[{"type":"text","text":"(no output)\n\nCommand exceeded timeout of 300 ms. Retry with a larger timeout if the command is expected to take longer."},{"type":"text","text":"Timed out before completion"}],"metadata":{"status":"completed","truncated":false,"timeout":true}},"time":{"created":1798695407036,"ran":1798695407140,"completed":1798695407756}},{"type":"tool","id":"call_3","name":"read","executed":false,"state":{"status":"completed","input":{"path":"a.txt","offset":2},"content":[{"type":"text","text":"Read file a.txt, lines 2-2\n2: b"}],"metadata":{"truncated":false}},"time":{"created":1798695407055,"ran":1798695407158,"completed":1798695407432}}],"snapshot":{"start":"eef54fbb628aec4a9aa42c3e0ddd5b9c8cc034dc","end":"eef54fbb628aec4a9aa42c3e0ddd5b9c8cc034dc","files":[]},"finish":"tool-calls","rawFinish":"tool_calls","cost":0,"tokens":{"input":400,"output":40,"reasoning":10,"cache":{"read":600,"write":0}}}');
INSERT INTO session_message VALUES('msg_2ca99d174001rsjSKKkNEIB5wp','ses_d3566544cffeD8GiD1G62w7284','assistant',22,1798695408037,1798695410678,'{"time":{"created":1798695408037,"streamed":1798695408344,"completed":1798695410663},"agent":"build","model":{"id":"scripted","providerID":"scripted"},"content":[{"type":"tool","id":"call_4","name":"shell","executed":false,"state":{"status":"completed","input":{"command":"sleep 2"},"content":[{"type":"text","text":"(no output)"}],"metadata":{"status":"completed","truncated":false,"exit":0}},"time":{"created":1798695408257,"ran":1798695408322,"completed":1798695410517}}],"snapshot":{"start":"eef54fbb628aec4a9aa42c3e0ddd5b9c8cc034dc","end":"eef54fbb628aec4a9aa42c3e0ddd5b9c8cc034dc","files":[]},"finish":"tool-calls","rawFinish":"tool_calls","cost":0,"tokens":{"input":400,"output":40,"reasoning":10,"cache":{"read":600,"write":0}}}');
INSERT INTO session_message VALUES('msg_2ca99cef80014mcuBBYcwOCnPV','ses_d3566544cffeD8GiD1G62w7284','synthetic',30,1798695410720,1798695410721,'{"metadata":{"source":"shell","shellID":"sh_2ca99cecb001iK46p6k57qV2Ej","jobID":"sh_2ca99cecb001iK46p6k57qV2Ej","state":"completed","truncated":false,"exit":4},"time":{"created":1798695410720},"text":"<shell id=\"sh_2ca99cecb001iK46p6k57qV2Ej\" state=\"completed\" command=\"sleep 1; exit 4\">\n(no output)\n\nExited with code 4\n</shell>","description":"sleep 1; exit 4"}');
INSERT INTO session_message VALUES('msg_2ca99dc38001z6581oG4LX9ipR','ses_d3566544cffeD8GiD1G62w7284','assistant',31,1798695410779,1798695410974,'{"time":{"created":1798695410779,"streamed":1798695410905,"completed":1798695410972},"agent":"build","model":{"id":"scripted","providerID":"scripted"},"content":[{"type":"text","text":"First."}],"snapshot":{"start":"eef54fbb628aec4a9aa42c3e0ddd5b9c8cc034dc","end":"eef54fbb628aec4a9aa42c3e0ddd5b9c8cc034dc","files":[]},"finish":"stop","rawFinish":"stop","cost":0,"tokens":{"input":400,"output":40,"reasoning":10,"cache":{"read":600,"write":0}}}');
INSERT INTO session_message VALUES('msg_2ca99dd560010aH4XAlYUSTVEv','ses_d3566544cffeD8GiD1G62w7284','idle',36,1798695411030,1798695411045,'{"time":{"created":1798695411030},"outcome":"succeeded"}');
CREATE TABLE `session_part` (
          `message_id` text NOT NULL,
          `session_id` text NOT NULL,
          `ordinal` integer NOT NULL,
          `type` text NOT NULL,
          `call_id` text,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          `data` text NOT NULL,
          CONSTRAINT `session_part_pk` PRIMARY KEY(`message_id`, `ordinal`),
          CONSTRAINT `fk_session_part_message_id_session_message_id_fk` FOREIGN KEY (`message_id`) REFERENCES `session_message`(`id`) ON DELETE CASCADE,
          CONSTRAINT `fk_session_part_session_id_session_v2_id_fk` FOREIGN KEY (`session_id`) REFERENCES `session_v2`(`id`) ON DELETE CASCADE
        );
CREATE INDEX `session_part_session_message_idx` ON `session_part` (`session_id`,`message_id`,`ordinal`);
